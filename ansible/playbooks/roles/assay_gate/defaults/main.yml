---
# These are files on the controller.
assay_gate_binary: "{{ lookup('first_found', [playbook_dir + '/../../build/bin/assay-gate', '/usr/local/bin/assay-gate', '/usr/bin/assay-gate']) }}"
assay_gate_policy: ""
assay_gate_tls_cert: ""
assay_gate_tls_key: ""
# Where the first operator's token is saved, on the run that makes it.
assay_gate_token_file: "{{ lookup('env', 'PWD') | default('.', true) }}/assay-out/operator.token"

assay_gate_listen: "{{ '0.0.0.0:8443' if assay_gate_tls_cert else '127.0.0.1:8080' }}"
assay_gate_store: /var/lib/assay-gate/gate.db
# Secrets for the service, such as PGPASSWORD, ASSAY_WEBHOOK and ASSAY_WEBHOOK_SECRET.
assay_gate_environment: {}
assay_gate_start: true  # false where systemd is not running, as in an image
