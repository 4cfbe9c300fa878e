"""From shapes to a plan: relevance, ordering, contractions, loops, plan, planner."""
