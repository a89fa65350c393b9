- name: Run dot
  ansible.builtin.command:
    argv: "{{ [dot_program, '--nohup'] + item + ['--json', '--check' if ansible_check_mode else '--yes'] }}"
  loop: "{{ dot_commands }}"
  register: dot_result
  # dot has a check mode of its own.
  check_mode: false
  vars:
    dot_report: "{{ dot_result.stdout | from_json if (dot_result.stdout | default('')).startswith('{') else {} }}"
    dot_planned: "{{ dot_report.steps | default([]) | selectattr('state', 'eq', 'planned') | list }}"
  # A command with no steps has one effect, which it has unless it fails.
  changed_when: >-
    (dot_report.changed or dot_planned | length > 0) if 'steps' in dot_report else dot_result.rc == 0

- name: Say what needs a person
  ansible.builtin.debug:
    msg: "{{ item.title }}: {{ item.message }}. Run: {{ item.retry }}"
  loop: >-
    {{ dot_result.results | map(attribute='stdout') | map('from_json') | map(attribute='steps', default=[]) | flatten
       | selectattr('state', 'eq', 'needsYou') | list }}
  loop_control:
    label: "{{ item.id }}"
