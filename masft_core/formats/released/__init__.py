"""What the data of earlier releases needs: how they decoded files, and the ids that they gave."""
