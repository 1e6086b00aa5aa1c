#include "gate/http_server.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <thread>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace assay::gate {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using Log = std::function<void(const std::string&)>;
using Parser = http::request_parser<http::string_body>;

constexpr std::chrono::seconds kRequestTimeout{30};
constexpr int kThreads = 4;  // a request holds one only while it is judged and stored

auto into(beast::error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

asio::awaitable<beast::error_code> read_request(beast::tcp_stream& stream,
                                                beast::flat_buffer& buffer, Parser& parser) {
  beast::error_code error;
  parser.body_limit(kMaxJsonBytes);
  stream.expires_after(kRequestTimeout);
  co_await http::async_read_header(stream, buffer, parser, into(error));
  if (error) co_return error;
  if (beast::iequals(parser.get()[http::field::expect], "100-continue")) {
    constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    co_await asio::async_write(stream, asio::buffer(kContinue), into(error));
  }
  buffer.reserve(65536);  // Beast reads no more at once than the buffer has room for
  if (!error) co_await http::async_read(stream, buffer, parser, into(error));
  co_return error;
}

// Closing with unread input resets the connection, and the client would lose our refusal.
asio::awaitable<void> drain(beast::tcp_stream& stream) {
  beast::error_code error;
  std::ignore = stream.socket().shutdown(tcp::socket::shutdown_send, error);
  stream.expires_after(std::chrono::seconds{5});
  std::vector<char> discarded(65536);
  while (!error) co_await stream.async_read_some(asio::buffer(discarded), into(error));
}

// Nothing if the client has simply gone.
std::optional<Response> refusal_for(beast::error_code error) {
  if (error == http::error::body_limit) return error_response(413, "the body is larger than 8 MiB");
  const bool malformed = error.category() == make_error_code(http::error::bad_method).category() &&
                         error != http::error::end_of_stream;
  if (malformed) return error_response(400, "malformed HTTP: " + error.message());
  return std::nullopt;
}

Response answer(http::request<http::string_body>& message, const Api& api) {
  // A web page can make a browser post to loopback, and browsers mark such requests.
  if (message.method() == http::verb::post && message.count(http::field::origin) > 0) {
    return error_response(403, "the gate takes no reports from web pages");
  }
  return api.handle({std::string{message.method_string()}, std::string{message.target()},
                     std::move(message.body())});
}

asio::awaitable<void> converse(beast::tcp_stream stream, const Api* api, const Log* log) {
  beast::flat_buffer buffer;
  for (bool keep_alive = true; keep_alive;) {
    Parser parser;
    beast::error_code error = co_await read_request(stream, buffer, parser);
    auto& request = parser.get();
    std::optional<Response> response = error ? refusal_for(error) : answer(request, *api);
    if (!response) co_return;
    keep_alive = !error && request.keep_alive();
    (*log)(strf("{} {} {}{}", std::string{request.method_string()},
                std::string{request.target().substr(0, 200)}, response->status,
                response->status >= 400 ? " " + std::string{trim(response->body)} : ""));

    http::response<http::string_body> reply{static_cast<http::status>(response->status), 11,
                                            std::move(response->body)};
    reply.set(http::field::content_type, "application/json");
    if (!response->allow.empty()) reply.set(http::field::allow, response->allow);
    reply.keep_alive(keep_alive);
    reply.prepare_payload();
    if (request.method() == http::verb::head) reply.body().clear();
    stream.expires_after(kRequestTimeout);
    co_await http::async_write(stream, reply, into(error));
    if (error) co_return;
  }
  co_await drain(stream);
}

asio::awaitable<void> accept_clients(asio::io_context* context, tcp::acceptor acceptor,
                                     const Api* api, const Log* log) {
  for (;;) {
    beast::error_code error;
    const asio::any_io_executor strand = asio::make_strand(*context);
    tcp::socket socket = co_await acceptor.async_accept(strand, into(error));
    if (!error) {
      asio::co_spawn(strand, converse(beast::tcp_stream{std::move(socket)}, api, log),
                     asio::detached);
      continue;
    }
    // Out of descriptors, most likely: give the open connections time to end.
    (*log)("cannot accept a connection: " + error.message());
    asio::steady_timer pause{strand, std::chrono::milliseconds{200}};
    co_await pause.async_wait(into(error));
  }
}

}  // namespace

ListenAddress parse_listen_address(const std::string& text) {
  const auto colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  beast::error_code error;
  const auto address = asio::ip::make_address(host, error);
  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string::npos || error || !port) {
    throw InputError(strf("--listen: expected HOST:PORT such as 127.0.0.1:8080, not '{}'", text));
  }
  if (!address.is_loopback()) {
    throw InputError(
        strf("--listen: {} is not loopback, and without tokens anyone who reached the "
             "gate could provision a node. Put it behind an SSH tunnel or a proxy",
             host));
  }
  return {host, *port};
}

void serve(const ListenAddress& address, const Api& api, const Log& log) {
  asio::io_context context{kThreads};
  asio::signal_set signals{context, SIGINT, SIGTERM};
  signals.async_wait([&](beast::error_code /*error*/, int /*signal*/) { context.stop(); });
  try {
    tcp::acceptor acceptor{context, {asio::ip::make_address(address.host), address.port}};
    const bool ipv6 = acceptor.local_endpoint().address().is_v6();
    log(strf("listening on http://{}:{}", ipv6 ? '[' + address.host + ']' : address.host,
             acceptor.local_endpoint().port()));
    asio::co_spawn(context, accept_clients(&context, std::move(acceptor), &api, &log),
                   asio::detached);
  } catch (const boost::system::system_error& error) {
    throw InputError(strf("cannot listen on {} port {}: {}", address.host, address.port,
                          error.code().message()));
  }

  std::vector<std::jthread> helpers;
  for (int i = 1; i < kThreads; ++i) helpers.emplace_back([&] { context.run(); });
  context.run();
}

}  // namespace assay::gate
