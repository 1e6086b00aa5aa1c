---
# A broken connection ends an `until` loop, so this file includes itself to take the wait up again.
- name: Wait for assay to end
  ansible.builtin.async_status:
    jid: "{{ assay_job.ansible_job_id }}"
  register: assay_status
  until: assay_status.finished | default(false) | bool
  retries: "{{ assay_timeout_seconds | int // assay_poll_seconds | int + 1 }}"
  delay: "{{ assay_poll_seconds }}"
  failed_when: false  # its exit code is a verdict

- name: Keep its last words
  ansible.builtin.set_fact:
    assay_ended: "{{ assay_status }}"
    assay_breaks: "{{ assay_breaks | int + 1 }}"

- name: Carry on after a broken connection
  when: assay_status is unreachable or not assay_status.finished | default(false) | bool
  block:
    - name: Give up on a node that keeps dropping out, or never finishes
      ansible.builtin.fail:
        msg: "assay did not finish: {{ assay_status.msg | default('it ran out of time, or the node restarted') }}"
      when: assay_status is reachable or assay_breaks | int > 20

    - name: Wait for the node to answer again
      ansible.builtin.wait_for_connection:
        timeout: "{{ assay_reconnect_seconds }}"

    - name: Wait again
      ansible.builtin.include_tasks: wait.yml
