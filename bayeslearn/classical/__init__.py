"""The papers' own methods: maximum likelihood per person, and G² fits to RT quantiles."""
