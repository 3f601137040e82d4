# Both places already hold four glasses.
stacks:
  - {at: [0.23, 0.1075], glasses: BBBB}
  - {at: [0.23, 0.2325], glasses: BBBB}
  - {at: [0.36, -0.14], glasses: B}
