---
# Ansible looks for a relative path only beside the playbook, so try the current folder first.
assay_binary_path: "{{ assay_binary | realpath if assay_binary is exists else assay_binary }}"
assay_controller_binary_path: "{{ assay_controller_binary | realpath if assay_controller_binary is exists else assay_controller_binary }}"
assay_tokens_path: "{{ assay_tokens_file | realpath if assay_tokens_file is exists else assay_tokens_file }}"
assay_ca_path: "{{ assay_ca_file | realpath if assay_ca_file is exists else assay_ca_file }}"

assay_tokens: "{{ lookup('file', assay_tokens_path) | from_json if assay_tokens_file else {} }}"
assay_flag_list: "{{ assay_flags.split() if assay_flags is string else assay_flags }}"
