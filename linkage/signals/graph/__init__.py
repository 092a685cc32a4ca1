"""Graph representations and the similarity of neighbourhoods."""
