---
# Whatever happens to a node, it leaves here with an assay_row.
- name: Onboard this batch
  when: assay_batch | int == assay_running_batch
  vars:
    assay_local_dir: "{{ assay_results_dir }}/nodes/{{ inventory_hostname }}"
  block:
    # An earlier run's PROVISION must not be left to speak for this one.
    - name: Remove the last decision and report from the controller
      ansible.builtin.file:
        path: "{{ assay_local_dir }}/{{ item }}.json"
        state: absent
      loop: [decision, report]
      delegate_to: localhost
      become: false

    - name: Reach the node
      ansible.builtin.ping:
      register: assay_ping

    - name: List it as unreachable
      ansible.builtin.set_fact:
        assay_row: {decision: UNREACHABLE, reason: "{{ assay_ping.msg }}"}
      when: assay_ping is unreachable

    - name: Run assay there
      ansible.builtin.import_tasks: run.yml
      when: assay_ping is reachable
      become: "{{ assay_become }}"

    - name: Get the decision
      ansible.builtin.import_tasks: decision.yml
      when: assay_ping is reachable

  rescue:
    - name: List it as having no decision
      ansible.builtin.set_fact:
        assay_row:
          decision: ERROR
          reason: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg | default('it failed') }}"

  always:
    - name: Remove the token from the node
      ansible.builtin.file:
        path: "{{ assay_work_dir }}/token"
        state: absent
      when: assay_ping is defined and assay_ping is reachable and assay_ping is succeeded
      become: "{{ assay_become }}"
      failed_when: false
