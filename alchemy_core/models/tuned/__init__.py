"""The backend for the default model on a CPU. It imports neither torch nor transformers.

The matrices of a small model are too small for a library to be quick on them. So a group of records runs side by side,
one in each lane of the processor's vector registers, and each kernel is the plain loop for a single record.

    lanes      the number type that holds one value for each record of a group
    products   one block of a matrix product, held in registers
    compiling  `@kernel`
    kernels    each layer, forward and backward
    network    GPT-2 from these layers
    model      batches as groups; the optimiser; checkpoints
"""
