allocwatch_test(common_test common rapidcheck)
