# Needs the server: pip install mcp-server-git
# Then: REPO=/path/to/repository jalon run -c examples/git --plan examples/git/commit.yaml --input message="Fix a typo"

mcp:
  git:
    command: mcp-server-git
    args: [--repository, .]
    cwd: ${REPO}
    # The server's other tools count as writes. `trusted: true` would take its own word for which ones only read.
    read_only: [git_status, git_log]

agents:
  committer:
    tools: [git.git_status, git.git_log, git.git_commit]
