"""The two papers that both learners and response rules cite."""

SEWELL = (
    "Sewell, Jach, Boag and Van Heer (2019). Combining error-driven models of associative learning "
    "with evidence accumulation models of decision-making. Psychonomic Bulletin & Review."
)
CHOW = (
    "Chow, Don, Colagiuri and Livesey. PLOS Computational Biology, "
    "doi 10.1371/journal.pcbi.1013220."
)
