"""command=explain: what each node adds to a prediction."""
