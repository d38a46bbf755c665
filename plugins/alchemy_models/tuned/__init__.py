"""The back end for the default model on a CPU. It imports neither torch nor transformers.

The matrices of a small model are too small for a library to be quick on them. So a group of records runs side by side,
one in each lane of the processor's vector registers, and each kernel is the plain loop for a single record.

    lanes          the number type that holds one value for each record of a group
    products       matrix products, in blocks that are held in registers
    compiler       `@kernel`, with `cache_files` for what it keeps on disk
    weights        how they lie in memory
    kernels        each layer but attention, forward and backward
    attention      the same for attention
    positions      abacus positions
    network        GPT-2 from these layers
    passes         batches as groups, shared by threads
    decoder        writing new tokens
    muon           the optimiser of that name
    tuned_trainer  the other optimisers, and a step of training
    tuned_model    all of this as a `Model`
"""
