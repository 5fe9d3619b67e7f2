white * pow(image / white, exponent)
