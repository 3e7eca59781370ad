"""What workflows, activities and clients say to each other. Histories hold all of it."""
