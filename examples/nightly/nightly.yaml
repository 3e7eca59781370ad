goal: Probe the services, restart those that are down, and write a report

inputs:
  services: [api, search, mail]

steps:
  - id: before
    tool: probe
    for_each: "{{input.services}}"
    args: {service: "{{item}}"}

  # One gate shows all the restarts. With none to make, no gate opens.
  - id: restarts
    tool: restart
    for_each: "{{before[?!healthy]}}"
    args: {service: "{{item.service}}"}
    on_error: continue # A restart that fails or is rejected must not cost us the report.

  - id: after
    tool: probe
    for_each: "{{input.services}}"
    args: {service: "{{item}}"}
    depends_on: restarts

  - id: report
    tool: file_write
    args:
      path: report.txt
      content: |
        Down at first: {{join(', ', before[?!healthy].service) || 'none'}}
        Restarts: {{restarts || 'none'}}
        Down now: {{join(', ', after[?!healthy].service) || 'none'}}

result:
  were_down: "{{before[?!healthy].service}}"
  still_down: "{{after[?!healthy].service}}"
  report: "{{report.path}}"
