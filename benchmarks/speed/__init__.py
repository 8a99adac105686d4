"""Speed, side by side with other search tools: python -m benchmarks.speed DATA"""
