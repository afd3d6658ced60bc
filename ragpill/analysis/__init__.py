"""What runs mean: their differences, gates, statistics, and agreement with the experts."""
