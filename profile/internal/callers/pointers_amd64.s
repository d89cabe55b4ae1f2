#include "textflag.h"

TEXT ·List(SB), NOSPLIT|NOFRAME, $0-32
	MOVQ pcs_base+0(FP), DI
	MOVQ pcs_len+8(FP), SI
	MOVQ (TLS), DX
	MOVQ 8(DX), DX // the top of the stack, which C code reads here too
	MOVQ BP, BX
	XORL AX, AX

next:
	CMPQ AX, SI
	JGE  done
	CMPQ BX, SP
	JLO  done
	CMPQ BX, DX
	JHS  done
	MOVQ 8(BX), CX
	MOVQ CX, (DI)(AX*8)
	MOVQ (BX), BX
	INCQ AX
	JMP  next

done:
	MOVQ AX, ret+24(FP)
	RET
