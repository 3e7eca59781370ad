goal: Look at the repository, then commit what is staged

inputs:
  message: Save work in progress

steps:
  - id: status
    tool: git.git_status
    args: {repo_path: .}
  - id: log
    tool: git.git_log
    args: {repo_path: ., max_count: 3}
  - id: commit
    tool: git.git_commit
    args: {repo_path: ., message: "{{input.message}}"}
    depends_on: [status, log]

result:
  status: "{{status}}"
  log: "{{log}}"
  commit: "{{commit}}"
