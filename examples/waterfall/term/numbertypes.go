package term

// Each function here gives the possible types of the result of an arithmetic primitive, from those of its arguments.

func (ts Types) negated() Types {
	return ts.Fixed()&(TypeZero|TypeComplex) |
		ts.when(TypePositive, TypeNegative) | ts.when(TypeNegative, TypePositive) |
		ts.when(TypePositiveRatio, TypeNegativeRatio) | ts.when(TypeNegativeRatio, TypePositiveRatio)
}

func (ts Types) inverted() Types {
	return ts.Fixed()&(TypeBit|TypeComplex) |
		ts.when(TypeAboveOne, TypePositiveRatio) | ts.when(TypePositiveRatio, TypeAboveOne|TypePositiveRatio) |
		ts.when(TypeNegativeRational, TypeNegativeRational)
}

func sumTypes(a, b Types) Types {
	a, b = a.Fixed(), b.Fixed()
	return orderedSumTypes(a, b) | orderedSumTypes(b, a)
}

// orderedSumTypes covers each pair of kinds in at least one order.
func orderedSumTypes(a, b Types) Types {
	return a.when(TypeZero, b) |
		a.when(TypeOne, b.when(TypeNegative, TypeNegative|TypeZero)) |
		a.when(TypeAboveOne, b.when(TypeNegative, TypeInteger)) |
		a.when(TypePositive, b.when(TypePositive, TypeAboveOne)) |
		a.when(TypePositive, b&TypePositiveRatio|b.when(TypeNegativeRatio, TypeRatio)) |
		a.when(TypeNegative, b&TypeNegativeRational|b.when(TypePositiveRatio, TypeRatio)) |
		a.when(TypePositiveRatio, b.when(TypePositiveRatio, TypePositiveRational)) |
		a.when(TypePositiveRatio, b.when(TypeNegativeRatio, TypeRational)) |
		a.when(TypeNegativeRatio, b.when(TypeNegativeRatio, TypeNegativeRational)) |
		a.when(TypeComplex, b.when(TypeRational, TypeComplex)|b.when(TypeComplex, TypeNumber))
}

// Times returns the possible types of the product of a value of ts and a value of other.
func (ts Types) Times(other Types) Types {
	a, b := ts.Fixed(), other.Fixed()
	return orderedProductTypes(a, b) | orderedProductTypes(b, a)
}

// orderedProductTypes covers each pair of kinds in at least one order.
func orderedProductTypes(a, b Types) Types {
	sameSign := b.when(TypePositiveRational, TypePositiveRational) | b.when(TypeNegativeRational, TypeNegativeRational)
	return a.when(TypeZero, b.when(TypeNumber, TypeZero)) | a.when(TypeOne, b) |
		a.when(TypeAboveOne, b&(TypeAboveOne|TypeNegative)) | a.when(TypeNegative, b.when(TypeNegative, TypePositive)) |
		a.when(TypePositiveRatio, b.when(^TypeOne, sameSign)) |
		a.when(TypeNegativeRatio, b.when(^TypeOne, sameSign.negated())) |
		a.when(TypeComplex, b.when(TypeRational&^TypeZero, TypeComplex)|b.when(TypeComplex, TypeNumber&^TypeZero))
}

func squareTypes(a Types) Types {
	return a.Fixed()&(TypeBit|TypeAboveOne) | a.when(TypeNegative, TypePositive) |
		a.when(TypeRatio, TypePositiveRatio) | a.when(TypeComplex, TypeNumber&^TypeZero)
}

func lessTypes(a, b Types) Types {
	const notPositive, notNegative = TypeNegativeRational | TypeZero, TypePositiveRational | TypeZero
	switch a, b = a.Fixed(), b.Fixed(); {
	case a.Within(notNegative) && b.Within(notPositive), a.Within(TypePositive) && b.Within(notPositive|TypeOne):
		return TypeNil
	case a.Within(TypeNegativeRational) && b.Within(notNegative),
		a.Within(notPositive) && b.Within(TypePositiveRational),
		a.Within(notPositive|TypeOne) && b.Within(TypeAboveOne):
		return TypeT
	}
	return TypeBoolean
}

func floorTypes(a, b Types) Types {
	q := a.Times(b.inverted())
	return q&TypeInteger | q.when(TypePositiveRatio, TypeNatural) | q.when(TypeNegativeRatio, TypeNegative) |
		q.when(TypeComplex, TypeZero)
}

// rational returns the possible types of a value of ts once a value that is not rational has been replaced with 0.
func (ts Types) rational() Types { return ts&TypeRational | ts.when(^TypeRational, TypeZero) }

func numeratorTypes(a Types) Types {
	return a.rational()&TypeInteger | a.when(TypePositiveRatio, TypePositive) | a.when(TypeNegativeRatio, TypeNegative)
}

func denominatorTypes(a Types) Types {
	return a.when(TypeRatio, TypeAboveOne) | a.when(^TypeRatio, TypeOne)
}

func complexTypes(re, im Types) Types {
	return im.rational().when(TypeZero, re.rational()) | im.when(TypeRational&^TypeZero, TypeComplex)
}

func realPartTypes(a Types) Types { return a.rational() | a.when(TypeComplex, TypeRational) }

func imagPartTypes(a Types) Types {
	return a.when(TypeComplex, TypeRational&^TypeZero) | a.when(^TypeComplex, TypeZero)
}
