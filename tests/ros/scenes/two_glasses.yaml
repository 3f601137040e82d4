stacks:
  - {at: [0.36, -0.14], glasses: B}
  - {at: [0.40, 0.0], glasses: S}
