pow(image / white, exponent) * white
