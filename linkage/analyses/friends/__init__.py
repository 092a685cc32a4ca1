"""FriendTransfer: how ties transfer between networks, and whom to recommend to a new user."""
