#include "textflag.h"

TEXT ·Get(SB), NOSPLIT, $0-4
	MOVW g, ret+0(FP)
	RET
