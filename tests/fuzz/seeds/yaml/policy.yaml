limits: {min_cohort: 3}
severity: {fan: ignore}
profiles:
  a: {nodes: ["x*"], expect: {driver: ">=570.86, <590", fabric: efa}}
