---
- name: Make the table  # noqa: run-once[task]
  run_once: true
  delegate_to: localhost
  become: false
  block:
    - name: Gather the rows
      ansible.builtin.set_fact:
        assay_table: "{{ lookup('template', 'fleet.json.j2', convert_data=false) | from_json }}"

    - name: Make the results folder
      ansible.builtin.file:
        path: "{{ assay_results_dir }}"
        state: directory
        mode: "0755"

    - name: Save the table
      ansible.builtin.copy:
        content: "{{ assay_table | to_nice_json }}\n"
        dest: "{{ assay_results_dir }}/fleet.json"
        mode: "0644"
