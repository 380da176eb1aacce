allocwatch_test(charts_test report)
