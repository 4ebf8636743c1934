/* The interface of warp-transducer's forks with FastEmit: ESPnet's and PaddlePaddle's.
 * SPDX-License-Identifier: Apache-2.0 */
#define WARPRNNT_FASTEMIT
#include "../warp-transducer/rnnt.h"
