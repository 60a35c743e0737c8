"""What leaves a project: tables, the answers to SQL, the study archive and the HTML report."""
