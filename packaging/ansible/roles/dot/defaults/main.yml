# Where dot is on the machine. A shell with no terminal often lacks ~/.cargo/bin.
dot_program: dot
# What to run, in order: each is the words after `dot`, for a command that takes --check.
dot_commands:
  - [up]
