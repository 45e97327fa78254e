"""`kill -9` during work: nothing acknowledged is lost, left unfinished or done twice."""
