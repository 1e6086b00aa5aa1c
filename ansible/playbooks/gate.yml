---
- name: Install the gate
  hosts: gate
  gather_facts: false
  become: true
  roles:
    - assay_gate
