"""The same small agent in each framework, with a scripted model that pays Ann and then repeats what it was told.

Each module's `talk(jalon, folder, suspend)` starts the agent, or resumes it from what it has saved in `folder`. It
returns the answer, or None if the agent was suspended. Like a real model, each gives every call a new id.
"""
