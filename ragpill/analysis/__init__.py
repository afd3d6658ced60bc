"""Works out what runs mean: how they differ, whether they pass a gate, and how far experts agree."""
