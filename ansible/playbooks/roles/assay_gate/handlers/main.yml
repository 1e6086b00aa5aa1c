---
- name: Restart the gate
  ansible.builtin.systemd:
    name: assay-gate
    state: restarted
    daemon_reload: true
  when: assay_gate_start | bool
