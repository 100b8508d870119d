@noinline function work(count)
    sum = 0.0
    for at in 1:count
        sum += sin(at)  # @work
    end
    sum
end

@noinline function solve(matrix)
    sum = work(200_000)  # @solve
    sum + (matrix * matrix)[1]
end

function main()
    matrix = rand(200, 200)
    solve(matrix)
    println("ready")
    flush(stdout)
    while solve(matrix) != 0
    end
end

isempty(ARGS) ? main() : wait(Threads.@spawn main())
