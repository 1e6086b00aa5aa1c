---
# On the controller. Set it by group where nodes differ in architecture.
assay_binary: "{{ lookup('first_found', [playbook_dir + '/../../build/bin/assay', '/usr/local/bin/assay', '/usr/bin/assay']) }}"
assay_results_dir: "{{ lookup('env', 'PWD') | default('.', true) }}/assay-out"

assay_node_id: "{{ inventory_hostname }}"
assay_profile: standard
assay_flags: []  # more for `assay onboard`, such as [--expect-gpus, 8]
assay_environment: {}
assay_become: true  # without root, the kernel log usually cannot be read
assay_install_path: /usr/local/bin/assay
assay_work_dir: /var/lib/assay/last-run

# This many nodes of each rack run at once. Nodes with no rack count as one rack.
assay_rack: ""
assay_batch_size: 8

assay_timeout_seconds: 7200
assay_poll_seconds: 10
assay_reconnect_seconds: 300

assay_tokens_file: ""  # as `assay-gate token create --json` writes it
assay_token: "{{ assay_tokens[assay_node_id] | default('') }}"
assay_ca_file: ""

# node, controller, or auto: the controller, if the node gets no decision.
assay_submit_from: auto
assay_submit_attempts: 5
assay_controller_binary: "{{ assay_binary }}"
assay_controller_endpoint: "{{ gate_endpoint }}"

# Leave out the nodes that the last table has as PROVISION.
assay_only_unprovisioned: false
