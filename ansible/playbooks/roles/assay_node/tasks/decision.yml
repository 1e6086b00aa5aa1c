---
- name: Submit the report from the controller
  ansible.builtin.command:
    argv: "{{ (submit + token + authority + ['--attempts', assay_submit_attempts]) | map('string') | list }}"
    stdin: "{{ assay_token }}"
  vars:
    submit:
      - "{{ assay_controller_binary_path }}"
      - submit
      - --report={{ assay_local_dir }}/report.json
      - --json={{ assay_local_dir }}/decision.json
      - --endpoint={{ assay_controller_endpoint }}
    token: "{{ ['--token-file', '-'] if assay_has_token else [] }}"
    authority: "{{ ['--ca-file', assay_ca_path] if assay_ca_file else [] }}"
  when:
    - assay_submit_from != 'node'
    - (assay_local_dir + '/report.json') is file
    - (assay_local_dir + '/decision.json') is not file
  delegate_to: localhost
  become: false
  register: assay_submitted
  changed_when: true
  failed_when: false
  no_log: true

- name: List it with the gate's decision
  ansible.builtin.set_fact:
    assay_row:
      decision: "{{ answer.superseded_by | default(answer.decision) }}"
      reason: "{{ 'the gate has a newer decision than this report' if 'superseded_by' in answer else answer.reasons | first | default('') }}"
      report_id: "{{ answer.report_id }}"
      submitted_by: "{{ 'node' if assay_submitted is skipped else 'controller' }}"
      evidence: "{{ evidence | map('basename') | map('regex_replace', '^', 'nodes/' + inventory_hostname + '/') | first | default('') }}"
  vars:
    answer: "{{ lookup('file', assay_local_dir + '/decision.json') | from_json }}"
    evidence: "{{ assay_outputs.files | map(attribute='path') | select('search', 'assay-evidence-') | list }}"
  when: (assay_local_dir + '/decision.json') is file

- name: List it with the reason for no decision
  ansible.builtin.set_fact:
    assay_row:
      decision: ERROR
      reason: >-
        {{ (assay_submitted.stderr_lines | default([]) or assay_ended.stderr_lines | default([]))
        | last | default(assay_ended.msg | default('no report')) }}
  when: (assay_local_dir + '/decision.json') is not file
