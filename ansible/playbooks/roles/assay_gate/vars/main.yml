---
# Ansible looks for a relative path only beside the playbook, so try the current folder first.
assay_gate_binary_path: "{{ assay_gate_binary | realpath if assay_gate_binary is exists else assay_gate_binary }}"
assay_gate_policy_path: "{{ assay_gate_policy | realpath if assay_gate_policy is exists else assay_gate_policy }}"
assay_gate_tls_cert_path: "{{ assay_gate_tls_cert | realpath if assay_gate_tls_cert is exists else assay_gate_tls_cert }}"
assay_gate_tls_key_path: "{{ assay_gate_tls_key | realpath if assay_gate_tls_key is exists else assay_gate_tls_key }}"
