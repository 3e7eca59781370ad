"""Quality on public data, which is given as a folder and never copied into the project."""
