#pragma once

#include <functional>

#include "node/burn/cuda/link_end.hpp"
#include "platform/clock.hpp"

namespace assay::burn {

// Verified copies from one GPU to another for `duration`, with nothing else on the links.
// `before_copy` gets the results so far.
PeerCopy test_peer_copy(const LinkEnd& from, const LinkEnd& to, Seconds duration,
                        const std::function<void(const PeerCopy&)>& before_copy);

}  // namespace assay::burn
