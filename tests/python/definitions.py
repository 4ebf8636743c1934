"""The RNN-T loss in plain PyTorch, cell by cell."""

import torch


def transducer_costs(log_probs, labels, frames, counts, blank=0, fastemit_lambda=0.0):
    """Of log_probs (B, T, U + 1, V). FastEmit scales the gradient of the labels' arcs, and not the cost."""
    costs = []
    for rows, transcript, length, count in zip(
        log_probs, labels, frames.tolist(), counts.tolist(), strict=True
    ):
        alpha = {}
        for t in range(length):
            for u in range(count + 1):
                ways = [alpha[t - 1, u] + rows[t - 1, u, blank]] if t else []
                if u:
                    arc = rows[t, u - 1, transcript[u - 1]]
                    ways.append(alpha[t, u - 1] + arc + fastemit_lambda * (arc - arc.detach()))
                alpha[t, u] = torch.stack(ways).logsumexp(0) if ways else rows.new_zeros(())
        costs.append(-alpha[length - 1, count] - rows[length - 1, count, blank])
    return torch.stack(costs)
