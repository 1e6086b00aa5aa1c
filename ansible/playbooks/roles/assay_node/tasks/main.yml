---
- name: Check the settings
  ansible.builtin.assert:
    that:
      - gate_endpoint | default('') | length > 0
      - assay_submit_from in ['auto', 'node', 'controller']
      - assay_batch_size | int > 0
    fail_msg: Set gate_endpoint. assay_submit_from is auto, node or controller, and assay_batch_size is 1 or more.
    quiet: true
  any_errors_fatal: true

- name: Read the last table
  ansible.builtin.set_fact:
    assay_last_rows: "{{ (lookup('file', table) | from_json).nodes if table is file else [] }}"
  vars:
    table: "{{ assay_results_dir }}/fleet.json"
  run_once: true  # noqa: run-once[task]

- name: Choose the nodes
  ansible.builtin.set_fact:
    assay_skipped: "{{ assay_only_unprovisioned | bool and last.decision | default('') == 'PROVISION' }}"
    assay_own_rack: "{{ assay_rack | string }}"
  vars:
    last: "{{ assay_last_rows | selectattr('host', 'eq', inventory_hostname) | first | default({}) }}"

- name: Number the nodes of each rack
  ansible.builtin.set_fact:
    assay_places: "{{ lookup('template', 'places.json.j2', convert_data=false) | from_json }}"
  run_once: true  # noqa: run-once[task]

- name: Put each node in a batch
  ansible.builtin.set_fact:
    assay_batch: "{{ -1 if assay_skipped else assay_places[inventory_hostname] // assay_batch_size | int }}"

- name: Count the batches
  ansible.builtin.set_fact:
    assay_batches: "{{ ansible_play_hosts | map('extract', hostvars, 'assay_batch') | map('int') | unique | sort }}"
  run_once: true  # noqa: run-once[task]

# If this run is cut short, an earlier PROVISION must not be left to speak for it.
- name: List the chosen nodes as unfinished
  ansible.builtin.import_tasks: table.yml

- name: Run the batches, one after another
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ assay_batches | reject('eq', -1) | list }}"
  loop_control:
    loop_var: assay_running_batch

- name: Sum up
  ansible.builtin.import_tasks: table.yml

- name: Show every node's decision, and fail unless all are provisioned  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ lookup('template', 'table.txt.j2').splitlines() }}"
  failed_when: >-
    assay_table.nodes | selectattr('host', 'in', ansible_play_hosts_all)
    | rejectattr('decision', 'eq', 'PROVISION') | list | length > 0
  run_once: true
