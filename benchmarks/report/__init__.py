"""Write the results page and the starter's card from the recorded results."""
