---
- name: Make the gate's user
  ansible.builtin.user:
    name: assay-gate
    system: true
    home: /var/lib/assay-gate
    create_home: false
    shell: /usr/sbin/nologin

- name: Make its folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    group: assay-gate
    mode: "{{ item.mode }}"
  loop:
    - {path: /etc/assay-gate, owner: root, mode: "0750"}
    - {path: /var/lib/assay-gate, owner: assay-gate, mode: "0700"}

- name: Copy assay-gate
  ansible.builtin.copy:
    src: "{{ assay_gate_binary_path }}"
    dest: /usr/local/bin/assay-gate
    mode: "0755"
  notify: Restart the gate

# A policy with a mistake must not replace the one that works. Any decision means that it loads.
- name: Copy the policy
  ansible.builtin.copy:
    src: "{{ assay_gate_policy_path }}"
    dest: /etc/assay-gate/policy.yaml
    mode: "0644"
    validate: >-
      sh -c 'echo {\"node_id\": \"none\"} | /usr/local/bin/assay-gate decide - --policy "$0"; test $? != 2' %s
  when: assay_gate_policy | length > 0
  notify: Restart the gate

- name: Copy the certificate and its key
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: /etc/assay-gate/{{ item.key }}.pem
    group: assay-gate
    mode: "0640"
  loop: "{{ {'cert': assay_gate_tls_cert_path, 'key': assay_gate_tls_key_path} | dict2items }}"
  when: assay_gate_tls_cert | length > 0
  diff: false
  notify: Restart the gate

- name: Write its settings
  ansible.builtin.template:
    src: environment.j2
    dest: /etc/assay-gate/environment
    mode: "0600"
  no_log: true
  notify: Restart the gate

- name: Install the unit
  ansible.builtin.copy:
    src: "{{ playbook_dir }}/../../deploy/systemd/assay-gate.service"
    dest: /etc/systemd/system/assay-gate.service
    mode: "0644"
  notify: Restart the gate

# One at a time, as replicas share their tokens.
- name: Make the first operator's token, unless the store has tokens
  ansible.builtin.shell: |
    set -ae
    . /etc/assay-gate/environment
    gate="runuser -u assay-gate -- /usr/local/bin/assay-gate"
    if [ -z "$($gate token list 2>/dev/null)" ]; then
      $gate token create --role operator --name operator
    fi
  args:
    chdir: /
  register: assay_gate_token
  changed_when: assay_gate_token.stdout | length > 0
  failed_when: false
  throttle: 1
  no_log: true

- name: Say why the store could not be opened
  ansible.builtin.fail:
    msg: "{{ assay_gate_token.stderr }}"
  when: assay_gate_token.rc | default(0) != 0

- name: Keep that token on the controller
  when: assay_gate_token.stdout | default('') | length > 0
  delegate_to: localhost
  become: false
  block:
    - name: Make its folder
      ansible.builtin.file:
        path: "{{ assay_gate_token_file | dirname }}"
        state: directory
        mode: u+rwx

    - name: Save it
      ansible.builtin.copy:
        content: "{{ assay_gate_token.stdout }}\n"
        dest: "{{ assay_gate_token_file }}"
        mode: "0600"
      no_log: true

- name: Restart it now if anything changed
  ansible.builtin.meta: flush_handlers

- name: Keep it running
  when: assay_gate_start | bool
  block:
    - name: Start it, now and at boot
      ansible.builtin.systemd:
        name: assay-gate
        state: started
        enabled: true

    - name: Wait for it to listen
      ansible.builtin.wait_for:
        host: "{{ assay_gate_listen.rsplit(':', 1)[0] | replace('0.0.0.0', '127.0.0.1') | trim('[]') }}"
        port: "{{ assay_gate_listen.rsplit(':', 1)[1] }}"
        timeout: 30
