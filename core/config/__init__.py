"""What a configuration may say: agents, tiers, budgets and schedules."""
