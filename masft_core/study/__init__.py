"""What a lead organises: rounds, samples, adjudication and the codebook."""
