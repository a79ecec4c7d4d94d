"""Tools for users' own tables, molecules and graphs. The paper's run loads none of them."""
