"""The response rules, a file each. Every `ResponseRule` in this folder joins the catalogue."""
