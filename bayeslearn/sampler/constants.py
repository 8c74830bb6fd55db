"""Every constant that tunes the sampler. None changes the posterior, only the time it takes."""

# Laplace approximations.
NEWTON_STEPS = 8  # from a fresh start; few people are still climbing after these
STEP_LENGTHS = (1.0, 0.4, 0.1, 0.02)  # tried at once, so that a cliff does not stop the climb
SMALLEST_RISE = 0.05  # log units; a peak is then within a third of an SD
NUDGE = 1e-4  # for finite differences, in prior SDs
ROUGH_ROUNDS = 5  # of fitting people and moving the group; more only crawl along ridges
SCORING_STEPS, SCORING_REACH = 4, 0.3  # the quadratics hold for about 1 unit on the link scale

# Pilot runs, and the maps that are fitted to them.
PILOT_CHAINS = 16  # for each map; they advance together, in one call of the likelihood
FIRST_STEP, STEP_JITTER = 0.7, 0.4  # the jitter, an SD in logs, lets some steps pass cliffs
PILOT_ACCEPT = 0.574  # the best rate for Langevin steps (Roberts and Rosenthal 1998)
ROUGH_PILOT, SHORT_PILOT = 5, 12  # moves: 5 draws a regressor for a search, and 12 for a step
LONG_PILOT = 40  # moves for the final maps; their noise is then small beside their misfit
IMPORTANCE_POINTS = 48  # gives a good map's mass within about 10%
LARGEST_SHORTFALL = 5.0  # of a log weight that counts in a misfit: one cliff must not decide it
MOST_SKEW, SKEWS = 0.66, 13  # a map is invertible below 1; steps of 0.11 are within the noise
KNOTS = (0.3, 0.5, 0.7, 0.85, 0.95)  # quantiles, towards the steep piece of a two-piece normal
MOST_RELIEF = 0.8  # of its precision; a flat piece would slide far off whenever it is tilted
PIECES_COST = 0.01  # the gain in Fisher divergence that repays their slower evaluation
BEND_PENALTY, LEAST_BEND = 0.02, 0.00125  # a feature that hardly bends here may do so just beyond
NEAR_CEILING = 1.5  # on the link scale; above it a likelihood levels off upwards, not downwards
MIRROR_ABOVE, MINOR_SHARE = 0.9, 0.2  # misfit and mass from which a mirror image repays its cost

# The group.
MOST_ROUNDS, CALM_ROUNDS = 15, 3  # Newton steps in all, and short ones in a row that end them
CALM_STEP = 0.25  # mean square in SDs, with 2 in all at least: the noise of the score
LONGEST_STEP = 0.7  # on the link scale or in a log spread; the maps hold for about this far
SCORE_POINTS = 64  # for each person; a quarter as many serve for the score's differences
MOST_STIFFENING = 15.0  # by which one noisy measurement may multiply the group's precision
SKEW_REACH, MOST_GROUP_SKEW = 1.5, 0.5  # SDs out, where the tails begin; its prior alone has 0.4
MOST_FUNNEL = 0.9  # share of a mean's variance that may vanish with its spread
DRAWS_PER_DIMENSION = 5  # at which a covariance from draws is as good as the measured one

# Modes.
MOST_PERSON_MODES, MOST_GROUP_MODES = 4, 3  # each costs a likelihood, or its own chains
RANDOM_STARTS, MOST_SEARCHES = 8, 6  # repeated while they find any; 1 in 20 may reach a mode
TAIL_CHANCE, TAIL_SHARE = 0.001, 0.04  # beyond this much of a normal, this many draws need a map
FAINT = 6.0  # log units; a mode with under 0.25% of the mass is left to the tails
ROUGHLY_FAINT = 16.0  # the same, allowing for the error of a rough approximation
SAME_MODE, SAME_PEAK = 10.0, 0.5  # squared SDs: within one map's reach; within the climb's error
FEWEST_PEOPLE = 12  # fewer cannot pin a spread firmly enough to give it two modes
POORLY_MEASURED = 0.4  # the SD of a log spread: half its prior's
WIDE, WIDE_SDS = 3.0, 2.5  # times a spread's prior mean (its 98% point); as far as chains go
APART, APART_SDS = 1.0, 5.0  # between modes of the group: on the link scale, and in SDs

# Chains.
DISPERSION = (1.0, 2.0)  # SDs from the middle in every coordinate, so that R-hat can see trouble
FIRST_LEAP, SETTLING_DRAWS = 0.3, 8  # a usual step size; draws that still remember the start
LONGEST_LEAP = 0.8  # an eighth of a normal's orbit; steps of a half would only flip signs
SHORT_TRAJECTORY = 2.5  # to twice this; a draw then lies about a quarter orbit from the last
NEARLY_NORMAL = 2.0  # the root of all maps' squared misfits; with more, steps stay well below that
MOST_DEPTH = 8  # a posterior that needs more than 255 steps needs better maps instead
EARLY_DRAWS = 100  # after which chains that diverge, or crawl, are given up
MOST_ACCEPT = 0.99  # beyond it, kinks in a likelihood drive the step size to nothing
SAFETY, LEAST_GROWTH, MOST_GROWTH = 1.2, 1.25, 1.5  # for more draws, as an ESS is itself noisy
MOST_DRAWS, GRADIENTS_PER_DRAW = 4000, 40  # the budget: chains 10 times as long, at 40 steps a draw
MOST_RESTARTS = 3  # for slow mixing; after that the trouble lies in the posterior itself
POLL = 0.2  # seconds between looks at running chains
ENDLESS = 100_000  # draws that nutpie is asked for: more than any setting allows
